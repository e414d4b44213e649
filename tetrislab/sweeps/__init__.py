"""Many runs at once, in other processes or on other computers."""
