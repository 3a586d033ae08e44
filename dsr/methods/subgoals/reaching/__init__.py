"""Moving objects and the body on request, under continuous actions: the hindsight learner with an actor."""
