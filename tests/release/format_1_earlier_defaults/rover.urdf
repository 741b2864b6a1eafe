<?xml version="1.0"?>
<robot name="rover">
<link name="base_footprint"></link>
<joint name="base" type="fixed"><parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 0.08" rpy="0 0 0"/><axis xyz="1 0 0"/><limit effort="9" velocity="5"/></joint>
<link name="base_link"><inertial><mass value="8"/><inertia ixx="0.08" iyy="0.08" izz="0.08" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="-0.15 0 0.05" rpy="0 0 0"/><geometry><box size="0.6 0.3 0.1"/></geometry></collision></link>
<joint name="port" type="continuous"><parent link="base_link"/><child link="port_link"/><origin xyz="0 0.2 0" rpy="-1.5708 0 0"/><axis xyz="0 0 1"/><limit effort="9" velocity="5"/></joint>
<link name="port_link"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.04"/></geometry></collision></link>
<joint name="starboard" type="continuous"><parent link="base_link"/><child link="starboard_link"/><origin xyz="0 -0.2 0" rpy="1.5708 0 0"/><axis xyz="0 0 1"/><limit effort="9" velocity="5"/></joint>
<link name="starboard_link"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.04"/></geometry></collision></link>
<joint name="swivel" type="continuous"><parent link="base_link"/><child link="swivel_link"/><origin xyz="-0.35 0 -0.02" rpy="0 0 0"/><axis xyz="0 0 1"/><limit effort="9" velocity="5"/></joint>
<link name="swivel_link"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="caster" type="continuous"><parent link="swivel_link"/><child link="caster_link"/><origin xyz="-0.03 0 -0.03" rpy="0 0 0"/><axis xyz="0 1 0"/><limit effort="9" velocity="5"/></joint>
<link name="caster_link"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.03"/></geometry></collision></link>
</robot>
