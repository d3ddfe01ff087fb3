package flame

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func sample(value float64, calls string) evidence.Sample {
	s := evidence.Sample{Value: value}
	for name := range strings.FieldsSeq(calls) {
		s.Stack = append(evidence.Stack{{Func: name}}, s.Stack...)
	}
	return s
}

func TestBuild(t *testing.T) {
	tree, _ := json.Marshal(Build([]evidence.Sample{sample(1, "main a"), sample(2, "main b"), sample(4, "main")},
		[]evidence.Sample{sample(5, "main gone")}))
	if want := `{"n":"all","v":7,"b":5,"c":[{"n":"main","v":7,"b":5,"c":[{"n":"b","v":2},{"n":"a","v":1},{"n":"gone","v":0,"b":5}]}]}`; string(tree) != want {
		t.Errorf("%s", tree)
	}
}

func TestSmallestAreDroppedAndTotalsKept(t *testing.T) {
	var samples []evidence.Sample
	for i := range 3 * maxNodes {
		samples = append(samples, sample(float64(i+1), fmt.Sprint("f", i)))
	}
	if root := Build(samples, nil); len(root.Children) != maxNodes || root.Value != evidence.Sum(samples) ||
		root.Children[0].Value != 3*maxNodes {
		t.Errorf("%d children of %g", len(root.Children), root.Value)
	}
}
