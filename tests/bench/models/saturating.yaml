# NMDA-like synapses, each integrated at every step.
ranvier: 1
populations:
  cells:
    size: 1000
    equations: |
      dv/dt = (drive - v + g*(60*mV - v)/(1 + 3*exp(-v/(16*mV))))/(20*ms) : volt
      drive : volt (constant)
      g : 1
    method: euler
    threshold: v > 15*mV
    reset: v = 0*mV
    initial: {v: 15*mV*rand(), drive: (14 + 3*rand())*mV}
projections:
  slow:
    from: cells
    to: cells
    connect: {probability: 0.05}
    equations: |
      ds/dt = -s/(100*ms) + x*(1 - s)/(2*ms) : 1 (clock-driven)
      dx/dt = -x/(2*ms) : 1 (clock-driven)
      g_post = 0.002*s : 1 (summed)
    method: euler
    on_pre: x += 1
record: {spikes: [cells]}
