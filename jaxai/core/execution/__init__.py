"""How work is run. Only this layer knows about backends, devices, chunks and JAX's versions.

To map a function over a batch, use `batches`, or for very many small items `elementwise` or
`cpu.host_rows`. To loop until every item is done, use `loops` or `rounds`. To read and write a
table in place, use `tables`. `prng` has random bits that are cheap enough for those loops.
"""
