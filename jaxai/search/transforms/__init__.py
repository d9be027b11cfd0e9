"""Games recast as ones with turns and named actions, which the tree search takes."""
