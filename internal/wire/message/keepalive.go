package message

import (
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// maxKeepAlive stands for any longer timeout.
const maxKeepAlive = 24 * time.Hour

// takeKeepAlive reads a response's Keep-Alive header, such as "timeout=5, max=100". The shortest timeout stands,
// and what is malformed is ignored.
func (h *Head) takeKeepAlive(value string) {
	for parameter := range items(value) {
		name, number := cut(parameter, '=')
		seconds, valid := http1.ParseDecimal(strings.Trim(Trim(number), `"`))
		if !valid || !Equal(Trim(name), "timeout") {
			continue
		}
		timeout := time.Duration(min(seconds, int64(maxKeepAlive/time.Second))) * time.Second
		if timeout == 0 {
			timeout = time.Nanosecond
		}
		if h.KeepAlive == 0 || timeout < h.KeepAlive {
			h.KeepAlive = timeout
		}
	}
}
