# Every operator that many synapses can apply to one neuron in any order, on both of their sides.
ranvier: 1
duration: 40*ms
populations:
  inputs:
    size: 90
    equations: |
      dv/dt = (1.5 + (i % 5)/4 - v)/(6*ms) : 1
      credit : 1
    threshold: v > 1
    reset: v = 0
  cells:
    size: 70
    equations: |
      dv/dt = (a + b/20 - v)/(5*ms) : 1 (unless refractory)
      da/dt = (1 - a)/(4*ms) : 1
      db/dt = (1 - b)/(2*ms) : 1
      n : integer
      m : integer
      q : integer
    threshold: v > 0.8
    reset: v = 0; m = 1 + i % 3; q = 1000000 - i
    refractory: 1*ms
    initial: {a: 1, b: 1, m: 1, q: 1000000}
projections:
  adding:
    from: inputs[5:]
    to: cells[3:]
    connect: {condition: (i + j) % 3 == 0}
    weight: 0.001*(1 + i % 7)
    on_pre: |
      v += w
      a -= 0.002
      n += i - 2*j
    on_post: credit_pre += w*j
  scaling:
    from: inputs
    to: cells
    connect: {condition: (i + 2*j) % 30 == 0}
    on_pre: |
      a *= 1 + 0.001*i
      b /= (i % 4) - 1.5
      m *= (i % 4) - 1
      q /= 1 + i % 2
  topping_up:
    from: inputs
    to: cells[3:]
    connect: {condition: (2*i + j) % 7 == 0}
    on_pre: |
      v += 0.0001*i
      a += 0.00002*j
record: {spikes: [inputs, cells], traces: {cells: [v, a, b, n, m, q], inputs: [credit]}}
