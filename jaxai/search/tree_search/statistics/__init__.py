"""Other ways to keep a tree's statistics: for each player apart, or shared among nodes."""
