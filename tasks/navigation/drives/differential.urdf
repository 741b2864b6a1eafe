<?xml version="1.0"?>
<!-- Two driven wheels and two casters. The braces are filled from the robot's config. -->
<robot name="diff_drive">
  <material name="paint"><color rgba="0.93 0.36 0.55 1"/></material>
  <material name="rubber"><color rgba="0.15 0.15 0.15 1"/></material>

  <link name="chassis">
    <inertial>
      <!-- The battery lies low, which keeps the robot from rocking as it brakes. -->
      <origin xyz="0 0 -0.07"/>
      <mass value="20"/>
      <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="{caster} 0 0.42"/>
      <geometry><box size="0.08 0.16 0.04"/></geometry>
      <material name="rubber"/>
    </visual>
    <!-- Last, because PyBullet's window gives a whole link its last colour. -->
    <visual>
      <origin xyz="0 0 0.2"/>
      <geometry>{hull}</geometry>
      <material name="paint"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.2"/>
      <geometry>{hull}</geometry>
    </collision>
    <!-- The casters hang a hair above the ground, so that the wheels bear the weight. -->
    <collision>
      <origin xyz="{caster} 0 -0.0895"/>
      <geometry><sphere radius="0.01"/></geometry>
    </collision>
    <collision>
      <origin xyz="-{caster} 0 -0.0895"/>
      <geometry><sphere radius="0.01"/></geometry>
    </collision>
  </link>

  <!-- A wheel's inertia includes its geared motor's. It rolls on a sphere: one contact point. -->
  <link name="left_wheel">
    <inertial>
      <mass value="3"/>
      <inertia ixx="{spin}" iyy="{spin}" izz="{spin}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="{wheel_radius}" length="0.05"/></geometry>
      <material name="rubber"/>
    </visual>
    <collision><geometry><sphere radius="{wheel_radius}"/></geometry></collision>
  </link>
  <link name="right_wheel">
    <inertial>
      <mass value="3"/>
      <inertia ixx="{spin}" iyy="{spin}" izz="{spin}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="{wheel_radius}" length="0.05"/></geometry>
      <material name="rubber"/>
    </visual>
    <collision><geometry><sphere radius="{wheel_radius}"/></geometry></collision>
  </link>

  <joint name="left" type="continuous">
    <parent link="chassis"/>
    <child link="left_wheel"/>
    <origin xyz="0 {half_track} 0"/>
    <axis xyz="0 1 0"/>
  </joint>
  <joint name="right" type="continuous">
    <parent link="chassis"/>
    <child link="right_wheel"/>
    <origin xyz="0 -{half_track} 0"/>
    <axis xyz="0 1 0"/>
  </joint>
</robot>
