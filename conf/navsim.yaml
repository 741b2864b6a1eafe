# Later entries win: a task brings its reward, scene and budget, and an experiment has the last word.
defaults:
  - _self_
  - sim: pybullet
  - learner: ppo
  - task: navigation
  - experiment: null

seed: 0
steps: 200_000 # environment steps to train for
num_envs: 64
gamma: 0.99 # one value for the learner, for shaping and for the audit
device: cpu # for the learner
workers: null # processes that step a run, or jobs of a sweep at once; null uses the cores
plugins: [] # your own .py files or modules
zero: [] # terms to ablate
out: null # the folder of the run, sweep or audit; null makes one under outputs/
init: null # a run whose policy training starts from
metrics: {} # your own measures of an episode: {NAME: {expr, reduce, when}}
curriculum: {} # settings that move in stages: {NAME: {key, start, stages, advance}}
require: null # what the robot must do, as in "min_clearance >= 0.7". Training adds a cost for each part
require_steps: null # training continues until those hold, up to here; null is 6 times steps, unless you set steps

seeds: null # how many seeds to train, counted upward from seed
baseline: null # the variant that the others are compared with; null is the first
compare: null # the metric or the list of metrics that is tested; null is the task's main ones and your own

policies: {} # for compare, the parameters of each by its name: {dwa: {horizon: 3}}
ablate:
  terms: [] # which terms to ablate; empty means all that are not 0
  scales: [0] # what each term's weight is multiplied by, in turn. [0, 10] also tries it stronger
  keep_one: false # keep one term at a time, rather than drop one

eval:
  episodes: 200
  sim: null # null is the task's first simulator: PyBullet, where it has that
  num_envs: null # played at once; null is 200 in the fast simulator, num_envs for gym, and else 16
  split: test # or validation
  checkpoint: last # or, for eval, compare and export, best: the policy that did best in validation
  video: false # write the simulator's rendering of an episode to video.gif
  gui: false # watch that episode in the simulator's window

audit:
  enabled: true # run the quick audit before training
  search: true # train policies against the reward; false is the quick audit, of scripts alone
  mends: true # after the verdict, suggest fixes, and test each by training with it
  solve: null # a run whose policy is the reference; null is the best quick success found
  scripts: true # play the task's scripted behaviours
  starts: null # episodes for each behaviour; null is 32, or 16 in the quick audit
  seconds: 150 # of a Gymnasium environment's stepping in each training, at most, unless you set steps
  sim: null # null is the fast simulator, where the task has one

tune:
  require: null # what the robot must do, as in "success_rate >= 0.95". The key `require` counts too
  minimize: null # one metric to make as small as the requirements allow
  maximize: null # or as large
  trials: 32 # candidates, your own reward among them
  seeds: 5 # that confirm the winner
  space: null # {TERM: {weight: [low, high], ...}}; null is all weights but one, and suggested terms
  sampler: gp # a Gaussian process chooses the candidates; or random

score:
  goal: null # [x, y] or [x, y, yaw] in the odometry's frame; null takes the recording's own goals
  odom: null # the topic of the odometry; null finds it
  scan: null # the same for the lidar; false leaves it out
  command: null # the same for the commands
  people: null # the same for tracked people, of the type people_msgs/People
  contact: 0.01 # m. A scan point so near to the robot's outline counts as a contact
  centre: null # [x, y] of the footprint's centre on the base; null is the URDF's, or else [0, 0]
  no_return: [] # the lidar's readings that mean open space, such as [0] or [nan]

wandb:
  mode: auto # W&B's own, and offline where you are not logged in; or online, offline, disabled
  project: null # null is W&B's own, or else navsim. The next five are W&B's own too, unless set
  entity: null
  name: null # in a sweep, a prefix for each job's name
  group: null
  tags: []
  notes: null
  log_model: false # log the policy and its config as an artifact
