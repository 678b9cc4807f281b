"""The layouts of public data sets, for a user's own copy of the download."""
