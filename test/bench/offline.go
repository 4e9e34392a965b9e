package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// offline times the commands that need no cluster.
func (b *bench) offline(ctx context.Context) error {
	for _, size := range []struct{ configs, rounds int }{{20, 9}, {200, 9}, {2000, 3}} {
		if err := b.againstKustomize(ctx, repo{size.configs}, size.rounds); err != nil {
			return err
		}
	}
	for _, configs := range []int{20, 200} {
		if err := b.planClusters(ctx, repo{configs}); err != nil {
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

// planClusters times a pull request's job for 20 overlays of one base.
func (b *bench) planClusters(ctx context.Context, r repo) error {
	const clusters = 20
	files, kustomization := r.files(), func(cluster int) string { return fmt.Sprintf("site-%d/kustomization.yaml", cluster) }
	var paths []string
	for i := range clusters {
		files[kustomization(i)] = strings.Replace(files[overlay+"/kustomization.yaml"], "site: prod", fmt.Sprint("site: site-", i), 1)
		paths = append(paths, path.Dir(kustomization(i)))
	}
	before, errBefore := b.checkOut(files)
	ofOne, errOne := b.checkOut(files, gitserver.Files{kustomization(0): strings.Replace(files[kustomization(0)], "audit=1", "audit=0", 1)})
	ofAll, errAll := b.checkOut(files, r.edit(1, 1))
	if err := errors.Join(errBefore, errOne, errAll); err != nil {
		return err
	}
	plan := func(after string) []string {
		return slices.Concat([]string{"env", "--chdir", filepath.Dir(after), b.perch, "plan", "-o", "markdown", "--from-checkout", filepath.Dir(before)}, paths)
	}
	timings, err := timeInTurn(ctx, 3, plan(ofOne), plan(ofAll))
	if err != nil {
		return err
	}
	for i, changed := range []string{"one", "all"} {
		b.note(fmt.Sprintf("perch plan of %d clusters, %d configs, %s changed", clusters, r.configs, changed), timings[i].median(), timings[i].String())
	}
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
