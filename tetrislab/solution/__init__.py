"""Our solution to task 2b, and the compiled table. The handout withholds this folder."""
