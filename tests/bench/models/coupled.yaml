# Leaky neurons with twenty gap junctions each.
ranvier: 1
populations:
  cells:
    size: 5000
    equations: |
      dv/dt = (drive - v + gap)/(20*ms) : 1
      drive : 1 (constant)
      gap : 1
    method: exact
    threshold: v > 1
    reset: v = 0
    initial: {v: rand(), drive: 1 + 0.2*rand()}
projections:
  junctions:
    from: cells
    to: cells
    connect: {probability: 0.004}
    weight: 0.02*rand()
    equations: "gap_post = w*(v_pre - v_post) : 1 (summed)"
record: {spikes: [cells]}
