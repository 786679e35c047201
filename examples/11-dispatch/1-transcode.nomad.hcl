# Dispatched runs count as one job for spreading, so forty land ten on each node.
# `simulate` plans one run. For all forty, start `bayplan up --sandbox`, and then:
#
#   bayplan node import cluster.hcl
#   bayplan job run 1-transcode.nomad.hcl
#   for n in $(seq 40); do echo "clip $n" | bayplan job dispatch -meta size=720p transcode -; done
job "transcode" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["size"]
  }

  spread {
    attribute = "${node.unique.name}"
  }

  group "main" {
    task "main" {
      driver = "docker"

      config {
        image = "busybox:1.37"
        args  = ["sh", "-c", "echo $NOMAD_META_size; cat /local/request.txt"]
      }

      dispatch_payload {
        file = "request.txt"
      }
    }
  }
}
