"""What each agent saw at each step, and why it acted."""
