"""From columns to a recording: which is time, which are signals, and what a header says of them."""
