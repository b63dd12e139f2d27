# For the umbrella chart, in the namespace of each vCluster. The tenant's name defaults to that namespace.
sharedNodes: { tenant: true }
node-syncer:
  mode: selector
  nodeSelector: pool=a
