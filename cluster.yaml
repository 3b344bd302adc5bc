# For Ray's cluster launcher, on AWS. From this folder: ray up cluster.yaml
# It passes Ray's schema, but has not been run on a cloud. See docs/cluster.md.
cluster_name: rayphrase
max_workers: 24
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
  # Ray adds a rule for traffic between the nodes. Reach all else through `ray dashboard`.
  security_group:
    GroupName: rayphrase
    IpPermissions:
      - {IpProtocol: tcp, FromPort: 22, ToPort: 22, IpRanges: [{CidrIp: 0.0.0.0/0}]}

auth:
  ssh_user: ubuntu

docker:
  container_name: rayphrase
  head_image: rayproject/ray:2.61.0-py311-cpu
  worker_image: rayproject/ray:2.61.0-py311-gpu
  run_options: ["--env RAY_USAGE_STATS_ENABLED=0", "--env RAY_AUTH_MODE=token"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it plans and merges, and runs no models
    node_config:
      InstanceType: m7a.xlarge
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  cpu:
    min_workers: 0
    max_workers: 20
    resources: {}
    docker: {worker_image: "rayproject/ray:2.61.0-py311-cpu"}
    node_config: {InstanceType: m7a.4xlarge, BlockDeviceMappings: *disk}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config: {InstanceType: g6.xlarge, BlockDeviceMappings: *disk}

file_mounts:
  /home/ray/rayphrase: .
  /home/ray/.ray/auth_token: ~/.ray/auth_token  # make one with: ray get-auth-token --generate
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]

setup_commands:
  - pip install --constraint /home/ray/rayphrase/constraints.txt /home/ray/rayphrase

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
