# For berth-expander --prices: what one node costs, in any one unit. A key is a
# node group's id, or a value of the label node.kubernetes.io/instance-type.
# These names and figures are made up.
standard-4: 0.19
standard-8: 0.38
workers-spot-a: 0.07
