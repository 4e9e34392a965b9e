package render_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/render"
)

func TestEachKindGoesThroughASet(t *testing.T) {
	var set render.Set
	digests := map[string]bool{render.Digest(set): true}
	for _, kind := range render.Kinds() {
		object := render.WithMetadata(kind.New(), metav1.ObjectMeta{Name: "a"})
		if err := set.Add(object); err != nil || set.Index()[render.Key{Kind: kind.Name, Name: "a"}] != object {
			t.Errorf("a set does not keep a %s: %v", kind.Name, err)
		}
		if render.IsGenerator(object) != (kind.Generates != "") || !render.SameSpec(object, kind.New()) {
			t.Errorf("the entry of %s contradicts itself", kind.Name)
		}
		digests[render.Digest(set)] = true
	}
	if kinds := len(render.Kinds()); set.Index().Set().Len() != kinds || len(digests) != kinds+1 {
		t.Errorf("%d kinds give %d objects and %d digests", kinds, set.Len(), len(digests))
	}
}

func TestAnUnknownKindIsAnError(t *testing.T) {
	var set render.Set
	_, errDigest := render.SpecDigest(&corev1.Node{})
	if err := set.Add(&corev1.Node{}); err == nil || errDigest == nil || set.Len() > 0 {
		t.Errorf("a Node was taken for a node object: %v, %v", err, errDigest)
	}
}
