"""Archives, fronts, co-evolution and Gymnasium, beside pyribs, QDax and pymoo."""
