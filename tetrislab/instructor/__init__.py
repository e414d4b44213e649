"""What only an instructor needs. The handout withholds this folder."""
