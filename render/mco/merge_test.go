package mco

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"nodeperch.dev/perch/render"
)

// randomIgnition draws from few paths, so that configs collide, and is often invalid.
func randomIgnition(r *rand.Rand) []byte {
	pick := func(choices ...any) any { return choices[min(r.IntN(len(choices)), r.IntN(len(choices)))] }
	list := func(most int, item func() map[string]any) (items []any) {
		for range r.IntN(most + 1) {
			items = append(items, item())
		}
		return items
	}
	path := func() any { return pick("/a", "/b", "/c", "/d", "/e", "/etc/systemd/system/a.service", "/x/../y", "z") }
	storage := map[string]any{"files": list(2, func() map[string]any {
		return map[string]any{
			"path": path(), "mode": pick(nil, 420, 384, 493, 644), "overwrite": pick(nil, true, false),
			"user": pick(nil, nil, map[string]any{"id": 1}, map[string]any{"id": 1, "name": "a"}),
			"contents": map[string]any{
				"source": pick("data:,1", "data:,2", "data:,3", nil, "data:bad", "gs://a/b"), "compression": pick("", "gzip", "", "xz"),
			},
		}
	})}
	if r.IntN(5) == 0 {
		storage["directories"] = []any{map[string]any{"path": path()}}
	}
	raw, _ := json.Marshal(map[string]any{
		"ignition": map[string]any{"version": fmt.Sprintf("3.%d.0", r.IntN(6))},
		"storage":  storage,
		"passwd": map[string]any{"users": pick(nil, list(2, func() map[string]any {
			return map[string]any{
				"name": pick("core", "other", ""), "passwordHash": pick(nil, "x"), "shouldExist": pick(nil, nil, false),
				"sshAuthorizedKeys": pick([]string{"a"}, []string{"b", "a"}, nil, []string{}, []string{"a", "b", "a"}),
			}
		}))},
		"systemd": map[string]any{"units": list(2, func() map[string]any {
			return map[string]any{
				"name": pick("a.service", "b.timer", "c.mount", "d"), "enabled": pick(nil, true, false), "contents": pick(nil, "[Unit]\n", "", "[Unit"),
				"dropins": list(1, func() map[string]any {
					return map[string]any{"name": pick("a.conf", "b.conf", "c"), "contents": pick("[A]\n", "[B]\n")}
				}),
			}
		})},
	})
	return raw
}

func TestLayersAgreeWithIgnition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var l ignitionMerger
		var want ign.Config
		for l.count < 8 {
			if config, err := render.ParseIgnition(randomIgnition(r)); err == nil {
				l.add(config)
				want = v3_5.Merge(want, config)
			}
		}
		// The MCO's own rules for these two are pinned by its answers, in package cli.
		ownRules := cmp.Options{cmpopts.IgnoreFields(ign.Node{}, "Overwrite"), cmpopts.IgnoreFields(ign.Resource{}, "Compression")}
		if diff := cmp.Diff(want, l.flatten(), ownRules, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	}
}
