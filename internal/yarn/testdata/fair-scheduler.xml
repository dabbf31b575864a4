<?xml version="1.0" encoding="ISO-8859-1"?>
<allocations>
  <queue name="root">
    <schedulingPolicy>drf</schedulingPolicy>
    <aclSubmitApps> </aclSubmitApps>
    <aclAdministerApps> ops</aclAdministerApps>
    <queue name="etl">
      <weight>2.5</weight>
      <minResources>4096 mb, 2 vcores</minResources>
      <maxResources>50% memory, 25% cpu</maxResources>
      <aclSubmitApps>ann,bo data</aclSubmitApps>
      <schedulingMode>FIFO</schedulingMode>
      <allowPreemptionFrom>false</allowPreemptionFrom>
      <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
      <maxAMShare>0.3</maxAMShare>
    </queue>
    <pool name=" people " type="parent">
      <maxChildResources>vcores=4, memory-mb=8192</maxChildResources>
      <maxRunningApps>50</maxRunningApps>
      <aclSubmitApps>*</aclSubmitApps>
    </pool>
  </queue>
  <user name="ann"><maxRunningApps>30</maxRunningApps></user>
  <userMaxAppsDefault>5</userMaxAppsDefault>
  <fairSharePreemptionTimeout>600</fairSharePreemptionTimeout>
  <defaultFairSharePreemptionThreshold>0.6</defaultFairSharePreemptionThreshold>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="default" queue="people"/></rule>
  </queuePlacementPolicy>
</allocations>
