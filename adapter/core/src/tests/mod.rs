//! A tab on a simulated clock, with the relay and the shell played by hand.
