kind: distillation
title: The forager as a tree
studies:
  forager:
    environment: forager
    teacher: {kind: saved, file: evolved/champion.safetensors}
    max_leaves: [4]
    episodes: 16
    test_episodes: 16
