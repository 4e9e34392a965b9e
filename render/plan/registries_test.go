package plan_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/plan"
)

func registriesConf(text, compression string) render.Set {
	return setOf(withStorage("50-a", fmt.Sprintf(`files: [{path: /etc/containers/registries.conf, contents: {source: %q, compression: %q}}]`,
		dataurl.EncodeBytes([]byte(text)), compression)))
}

func TestRegistriesDrain(t *testing.T) {
	const (
		a      = "[[registry]]\nlocation = 'a.example.com'\n"
		b      = "[[registry]]\nlocation = 'b.example.com'\n"
		digest = "[[registry.mirror]]\nlocation = 'm.example.com'\npull-from-mirror = 'digest-only'\n"
		tag    = "[[registry.mirror]]\nlocation = 'm.example.com'\npull-from-mirror = 'tag-only'\n"
		other  = "[[registry.mirror]]\nlocation = 'n.example.com'\npull-from-mirror = 'digest-only'\n"
	)
	for name, test := range map[string]struct{ from, to, want string }{
		"a mirror twice, untouched":    {a + digest + tag, a + digest + tag + b + digest, "Reload"},
		"a mirror twice, and one more": {a + digest + tag, a + digest + tag + other, "Drain"},
		"its second entry dropped":     {a + digest + tag, a + digest, "Reload"},
		"its first entry dropped":      {a + digest + tag, a + tag, "Drain"},
		"tags become digests":          {a + tag, a + digest, "Reload"},
		"a mirror removed":             {a + digest + other, a + digest, "Drain"},
	} {
		plan, err := plan.Between(smallCluster(), registriesConf(test.from, ""), registriesConf(test.to, ""))
		if err != nil || string(plan.Pools[0].Disruption) != test.want {
			t.Errorf("%s: got %+v, %v, want %s", name, plan.Pools[0].Change, err, test.want)
		}
	}
}

func TestUnreadableRegistriesAreRefused(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if _, err := writer.Write([]byte("short-name-mode = ''\n")); cmp.Or(err, writer.Close()) != nil {
		t.Fatal(err)
	}
	for _, to := range []render.Set{registriesConf(zipped.String(), "gzip"), registriesConf("[[registry", "")} {
		_, err := plan.Between(smallCluster(), registriesConf("", ""), to)
		if want := "MachineConfig 50-a: spec.config.storage.files.0: the MCO's daemon would degrade"; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
