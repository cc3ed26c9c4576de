# Spike-timing-dependent plasticity with delays of 1 to 20 ms.
ranvier: 1
populations:
  cells:
    size: 5000
    equations: |
      dv/dt = (drive - v)/(20*ms) : 1
      drive : 1 (constant)
    method: exact
    threshold: v > 1
    reset: v = 0
    initial: {v: rand(), drive: 0.95 + 0.2*rand()}
projections:
  plastic:
    from: cells
    to: cells
    connect: {probability: 0.02}
    weight: 0.002*rand()
    delay: (1 + 19*rand())*ms
    equations: |
      dx/dt = -x/(20*ms) : 1 (event-driven)
      dy/dt = -y/(20*ms) : 1 (event-driven)
    on_pre: v += w; x += 0.00001; w = clip(w + y, 0, 0.002)
    on_post: y -= 0.000012; w = clip(w + x, 0, 0.002)
record: {spikes: [cells]}
