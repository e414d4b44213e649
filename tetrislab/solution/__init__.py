"""Our solution to task 2b. The handout withholds this folder."""
