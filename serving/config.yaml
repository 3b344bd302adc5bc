# serve deploy serving/config.yaml
# These resources also apply to `rayphrase serve`. One replica of each fits on two CPUs.
proxy_location: HeadOnly
http_options:
  host: 127.0.0.1  # any other needs RAYPHRASE_API_KEY
  port: 8000

applications:
  - name: rayphrase
    import_path: serving.app:build
    runtime_env:
      env_vars:
        OMP_WAIT_POLICY: PASSIVE  # replicas share cores
        # RAYPHRASE_API_KEY: "..."
    args:
      threads: 2
      # Also generator, msfnet, exemplars, spacy_model and device, as for the command.
    deployments:
      - name: Ingress
        ray_actor_options: {num_cpus: 0.1}
      - name: Encoder
        ray_actor_options: {num_cpus: 0.5}
        autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 24}
      - name: Retriever
        ray_actor_options: {num_cpus: 0.1}
        autoscaling_config: {min_replicas: 1, max_replicas: 2, target_ongoing_requests: 24}
      - name: Generator
        ray_actor_options: {num_cpus: 1}
        autoscaling_config: {min_replicas: 1, max_replicas: 8, target_ongoing_requests: 8}
      - name: Classifier
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: {min_replicas: 1, max_replicas: 2, target_ongoing_requests: 24}
