name: pellets
_target_: dsr.subgoals.Pellets
scale: 1.0
# On Atari, a cap of 0.1 would price a new room as it does the room that every life starts in.
cap: ${dsr.if_equal:${recipe}-${stage}-${env.name},fast-pellet_q-atari,0.3,0.1}
