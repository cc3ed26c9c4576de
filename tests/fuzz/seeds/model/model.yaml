ranvier: 1
dt: 0.1*ms
parameters:
  N: &size 4
  gain: {value: 1.5*mV, min: 0*mV, max: 5*mV}
functions:
  upswing(v): 2*mV*exp(v/(20*mV))
tables:
  stimulus: {dt: 10*ms, unit: mV, values: [[0, 1], [1, 0]]}
populations:
  input: {size: *size, spikes: {i: [0, 1], t: [1*ms, 2*ms]}}
  cells:
    size: N
    equations: |
      dv/dt = (upswing(v) + stimulus(t, i % 2) + u - v)/(20*ms) + mV*xi/sqrt(ms) : volt (unless refractory)
      u : volt
    threshold: v > 10*mV and not i == 3
    reset: v = -gain
    refractory: 2*ms
    initial: {v: {uniform: [0*mV, 1*mV]}}
projections:
  listed: {from: input, to: "cells[:3]", connect: {file: pairs.csv}, on_pre: v += w}
  gaps:
    from: cells
    to: cells
    connect: {condition: i != j, probability: 0.5}
    equations: "u_post = 0.1*(v_pre - v_post) : volt (summed)"
record:
  traces: {"cells[:2]": [v]}
---
seed: 7
changes:
  - {step: 50, set: gain, to: 0.002}
