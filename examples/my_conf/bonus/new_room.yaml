name: new_room
_target_: examples.my_loss.NewRoom
scale: 0.1
