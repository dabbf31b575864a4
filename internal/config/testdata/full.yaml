admins: {groups: [ops]}
preemption: {enabled: false, utilization_threshold: 0.9, grace: 10m}
root:
  max_waiting_jobs: 100000
  preemption: {timeout: 1d}
pools:
  low:
    weight: 5
    max: {vcores: 90%, memory: 90%}
    submit: everyone
  prod:
    weight: 15.5
    min: {vcores: 8.5, memory: 32GiB, gpus: 1}
    cpu: hard
    preemptible: false
    preemption: {threshold: 1, timeout: 0s, min_timeout: never, mode: requeue}
    submit: {users: [etl, "007"], groups: ["domain users"]}
    administer: {groups: [managers]}
    admission:
      max_running: 3
      max_queued: 0
      queue_timeout: 60s
      query_timeout: 5m
      query_memory: 512MiB
    pools:
      reports: {}
      nightly:
        max_running_jobs: 4
        policy: fifo
  people:
    child_max: {vcores: 4}
    submit: everyone
    parent: true
placement:
  - {rule: secondary_group, fall_through: true}
  - {rule: specified}
  - {rule: primary_group, create: false}
  - {rule: nested_user, parent: {rule: default, pool: people}}
  - {rule: default, pool: low}
each_user: {max_running_jobs: 20}
users:
  "no":
    max_running_jobs: unlimited
    max_waiting_jobs: 5
schedule:
  time_zone: Europe/Berlin
  sets:
    night:
      pools:
        low:
          weight: 20
          max: {vcores: unlimited}
        prod.nightly: {max_running_jobs: 16}
      each_user: {max_running_jobs: 100}
  switches:
    - {at: "08:00", days: mon-fri, set: base}
    - {at: "19:00", set: night}
