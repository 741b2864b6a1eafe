<?xml version="1.0"?>
<!-- Nothing here collides. The braces are filled from physics.py. -->
<robot name="cartpole">
  <link name="rail">
    <inertial>
      <mass value="0"/>
      <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="1.9 0.03 0.03"/></geometry>
      <material name="steel"><color rgba="0.3 0.35 0.4 1"/></material>
    </visual>
  </link>
  <link name="cart">
    <inertial>
      <mass value="{cart_mass}"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><box size="0.3 0.15 0.12"/></geometry>
      <material name="blue"><color rgba="0.15 0.39 0.92 1"/></material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 {arm}"/>
      <mass value="{pole_mass}"/>
      <inertia ixx="{inertia}" iyy="{inertia}" izz="0.00001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 {arm}"/>
      <geometry><box size="0.03 0.03 {length}"/></geometry>
      <material name="amber"><color rgba="0.96 0.62 0.04 1"/></material>
    </visual>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <axis xyz="1 0 0"/>
    <!-- A lower limit above the upper one means none: the task ends the episode instead. -->
    <limit lower="1" upper="-1" effort="1000" velocity="100"/>
  </joint>
  <joint name="hinge" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
