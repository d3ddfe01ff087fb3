package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "serialization",
	Meaning:  "Encoding and decoding JSON, XML, protobuf or another format takes much of the CPU.",
	Needs:    []*Need{needsCPUProfile},
	Explains: []string{"gc-too-frequent", "heap-scan"},
	check:    checkSerialization,
})

func checkSerialization(m *model.Model) []*cause {
	var causes []*cause
	for _, cost := range cpuCosts(m, model.Serializing) {
		var decoding float64
		for _, sample := range cost.Samples {
			if sample.Decodes {
				decoding += sample.Cores / cost.Cores
			}
		}
		const mostly = 0.8
		verb := "Encoding and decoding"
		fix := "Don't decode what is only encoded again. Use structs with just the fields that " +
			"are needed, not maps or interfaces, and keep the encoded bytes of what rarely changes."
		switch {
		case decoding >= mostly:
			verb, fix = "Decoding", "Decode once what doesn't change, and decode into a struct with only the fields you use, not a map."
		case 1-decoding >= mostly:
			verb = "Encoding"
			fix = "Keep the encoded bytes of what rarely changes, send fewer fields or items, " +
				"and use concrete structs, not maps or interfaces."
		}
		c := onCPU(m, cost, thresholds.MuchRemoved)
		c.Summary = fmt.Sprintf("%s %s %s, %s.", verb, cost.Activity.Detail, c.takes(), c.where())
		c.Fix = fix
		if cost.Bytes > 0 {
			c.Evidence = append(c.Evidence, fmt.Sprintf("this code allocates %s %s", bytes(cost.Bytes), each(m)))
		}
		causes = append(causes, c)
	}
	return causes
}
