package render

import "testing"

func TestCallersOfParseIgnitionShareNothing(t *testing.T) {
	raw := []byte(`{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","mode":420}]}}`)
	for range 2 {
		config, err := ParseIgnition(raw)
		if err != nil || config.Ignition.Version != "3.5.0" || *config.Storage.Files[0].Mode != 420 {
			t.Fatalf("got %+v, %v", config, err)
		}
		*config.Storage.Files[0].Mode = 0
	}
}
