package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// offline times the commands that need no cluster.
func (b *bench) offline(ctx context.Context) error {
	for _, size := range []struct{ configs, rounds int }{{20, 9}, {200, 9}, {2000, 3}} {
		if err := b.againstKustomize(ctx, repo{size.configs}, size.rounds); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"version"}, {"install", "--export", "--image", "registry.example.com/perch"}} {
		if err := b.noteCommand(ctx, strings.Join(args[:min(2, len(args))], " "), args...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) againstKustomize(ctx context.Context, r repo, rounds int) error {
	before, err := b.checkOut(r.files())
	if err != nil {
		return err
	}
	after, err := b.checkOut(r.files(), r.edit(1, 1))
	if err != nil {
		return err
	}
	timings, err := timeInTurn(ctx, rounds,
		[]string{b.kustomize, "build", after}, []string{b.perch, "render", after}, []string{b.perch, "plan", after, "--from", before})
	if err != nil {
		return err
	}
	build, render, plan := timings[0], timings[1], timings[2]
	of := fmt.Sprintf(", %d configs", r.configs)
	b.note("kustomize build"+of, build.median(), build.String())
	if r.configs < 200 { // So small a build measures mostly the start of the process.
		b.note("perch render"+of, render.median(), render.String())
	} else {
		check(&b.report, "perch render"+of, render.median(), build.median().times(1.5), render.String())
	}
	b.note("perch plan --from"+of, plan.median(), plan.String())
	return nil
}

// noteCommand times a command that can be repeated, and has no target.
func (b *bench) noteCommand(ctx context.Context, name string, args ...string) error {
	timings, err := timeInTurn(ctx, 3, append([]string{b.perch}, args...))
	if err == nil {
		b.note("perch "+name, timings[0].median(), timings[0].String())
	}
	return err
}

// timeInTurn runs each command once a round, so that a busy moment slows them all alike.
func timeInTurn(ctx context.Context, rounds int, commands ...[]string) ([]samples, error) {
	timings := make([]samples, len(commands))
	for range rounds {
		for i, command := range commands {
			took, err := timeCommand(ctx, command...)
			if err != nil {
				return nil, err
			}
			timings[i] = append(timings[i], took)
		}
	}
	return timings, nil
}

// timeCommand counts a refusal as an error, since it may have been quick only for that reason.
func timeCommand(ctx context.Context, args ...string) (seconds, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stderr = &stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return since(start), nil
}
