# Nodes in the words of a Mesos agent's --resources and --attributes.
node "low" {
  mesos_resources = "mem:2048;cpus:2;ports:[1000-2000]"
}

node "high" {
  mesos_resources  = "mem:2048;cpus:2;ports:[2001-3000]"
  mesos_attributes = "rack:r2;lib:hadoop"
}
