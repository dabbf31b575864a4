<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>rm1</value></property>
  <property><name>yarn.scheduler.fair.preemption</name><value>true</value></property>
  <property><name>yarn.scheduler.fair.preemption.cluster-utilization-threshold</name><value>0.6</value></property>
  <property><name>yarn.scheduler.fair.waitTimeBeforeKill</name><value>20000</value></property>
  <property><name>yarn.scheduler.fair.sizebasedweight</name><value>true</value></property>
  <property><name>yarn.admin.acl</name><value>yarn</value></property>
</configuration>
