repo:
  namespace: kokkoscope
