# One Hodgkin-Huxley neuron, with its potential traced.
ranvier: 1
dt: 0.01*ms
populations:
  cell:
    size: 1
    equations: |
      dv/dt = (10 - 120*m**3*h*(v - 115) - 36*n**4*(v + 12) - 0.3*(v - 10.6))/ms : 1
      dm/dt = ((1 - m)/exprel((25 - v)/10) - m*4*exp(-v/18))/ms : 1
      dh/dt = ((1 - h)*0.07*exp(-v/20) - h/(exp((30 - v)/10) + 1))/ms : 1
      dn/dt = ((1 - n)*0.1/exprel((10 - v)/10) - n*0.125*exp(-v/80))/ms : 1
    method: exponential_euler
    threshold: v > 50
    refractory: v > 50
    initial: {m: 0.05, h: 0.6, n: 0.32}
record: {spikes: [cell], traces: {cell: [v]}}
