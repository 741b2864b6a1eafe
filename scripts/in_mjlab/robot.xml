<mujoco model="rover">
  <worldbody>
    <body name="base" pos="-5 0 0.1">
      <freejoint/>
      <!-- The hull is the outline. It alone touches obstacles, and it never touches the floor. -->
      <geom name="hull" type="cylinder" size="0.3 0.04" pos="0 0 0.02" mass="10" contype="2" conaffinity="0"/>
      <site name="lidar" pos="0 0 0.2"/>
      <geom type="sphere" size="0.05" pos="0.24 0 -0.049" mass="0.1" condim="1" priority="1" conaffinity="0"/>
      <geom type="sphere" size="0.05" pos="-0.24 0 -0.049" mass="0.1" condim="1" priority="1" conaffinity="0"/>
      <body name="left" pos="0 0.19 0">
        <joint name="left" axis="0 1 0" armature="0.02"/>
        <geom type="sphere" size="0.1" mass="1" conaffinity="0"/>
      </body>
      <body name="right" pos="0 -0.19 0">
        <joint name="right" axis="0 1 0" armature="0.02"/>
        <geom type="sphere" size="0.1" mass="1" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity name="left" joint="left" kv="2"/>
    <velocity name="right" joint="right" kv="2"/>
  </actuator>
</mujoco>
