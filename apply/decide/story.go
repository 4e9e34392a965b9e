// Package decide names a Rollout's next step. It reads a World and returns a
// Decision, and neither writes nor waits.
//
// All that it remembers is in the Rollout's status, which is saved before a
// decision's writes are made. Each write follows from the status and the
// cluster, so one that is lost is simply decided again.
package decide

import "nodeperch.dev/perch/api/v1alpha1"

// Far more than any decision needs: a stage starts the story over once for each of its steps.
const maxTurns = 1000

// Next decides what to do now.
func Next(world World) Decision {
	p := newPlanner(world)
	for turns := 0; p.tell(p.story()) == again; turns++ {
		// The controller survives a panic, whereas a loop would keep it from every Rollout's failed nodes.
		if turns > maxTurns {
			panic("the decision for Rollout " + p.name + " goes round in circles")
		}
		p.forget()
	}
	return p.conclude()
}

// story is all that Perch does, by urgency. A step runs only when those above it have nothing left to do.
func (p *planner) story() []step {
	return []step{
		p.claim,            // Add the finalizer.
		p.steer,            // Take up what a person asked for.
		p.honourSuspend,    // Touch nothing while suspended.
		p.detectLostStatus, // Trust nothing that is live in a held pool if the status does not know why it is held.
		p.keepHolds,        // Take again a hold that someone lifted.
		p.verifyNodes,      // Judge each node that was moved.
		p.rescueNodes,      // Send a failed one back, at once.
		p.awaitRecovery,    // After a lost status, go no further without a person.
		p.requireSets,      // Go no further without the stored sets.
		p.retreat,          // Give up what is unverified when an upgrade begins, or the Rollout is deleted.
		p.admit,            // Plan Git's newest commit, and start a run for it.
		p.syncObjects,      // Hold the pools, then write the objects that are due.
		p.dressNodes,       // Give new nodes their labels and taints.
		p.protectCanaries,  // Keep the cluster autoscaler from removing a canary.
		p.advanceStage,     // Take the stage under way one step on.
		p.settlePools,      // Bring the other held pools onto their config, and release them.
		p.clearLeftovers,   // Remove playgrounds and retired pools that no node needs.
		p.beginStage,       // Start the next stage, when its turn and a window have come.
		p.finish,           // Record the outcome.
	}
}

// stageStory is how one pool takes a change. Each step names the one after it.
func (p *planner) stageStory(stage *v1alpha1.StageStatus) flow {
	switch stage.Step {
	case v1alpha1.StepMirror:
		return p.mirror(stage) // Prove that the playground can reproduce the pool.
	case v1alpha1.StepRender:
		return p.pinCandidate(stage) // Await the candidate's render, and choose the canaries.
	case v1alpha1.StepBaseline:
		return p.takeBaseline(stage) // Note what is already broken.
	case v1alpha1.StepCanary:
		return p.moveCanaries(stage) // Move them, and see them healthy.
	case v1alpha1.StepSoak:
		return p.soak(stage) // Watch them, and run the checks.
	case v1alpha1.StepApproval:
		return p.approve(stage) // Await a person if asked to, and a window.
	default:
		return p.promote(stage) // Check the hash, and move the other nodes.
	}
}

type step func() flow

// flow is where the story goes after a step.
type flow int

const (
	// next goes on to the following step.
	next flow = iota
	// again starts over, because the status has changed what earlier steps would do.
	again
	// stop ends the decision. Any write does, since the world is then out of date.
	stop
)

func (p *planner) tell(steps []step) flow {
	for _, step := range steps {
		if flow := step(); flow != next {
			return flow
		}
	}
	return stop
}
