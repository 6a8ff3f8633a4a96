repo:
  namespace: ranksan
