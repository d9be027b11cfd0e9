"""Quality-diversity: the fittest member for each kind of behaviour."""
