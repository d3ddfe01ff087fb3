package load

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const grpcCodes = 17

// GRPCUnknown stands for a status that is none of gRPC's.
const GRPCUnknown = 2

// GRPCNames has the name of each gRPC status, by its code.
var GRPCNames = [grpcCodes]string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED",
	"FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
}

// ParseGRPCCodes reads a list such as "OK,NOT_FOUND" or "0,5", for Request.ExpectCodes.
func ParseGRPCCodes(text string) (codes uint32, err error) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		code, err := strconv.Atoi(item)
		if err != nil {
			code = slices.IndexFunc(GRPCNames[:], func(name string) bool {
				return strings.EqualFold(strings.ReplaceAll(name, "_", ""), strings.ReplaceAll(item, "_", ""))
			})
		}
		if code < 0 || code >= grpcCodes {
			return 0, fmt.Errorf("%q is no gRPC status, such as OK or NOT_FOUND", item)
		}
		codes |= 1 << code
	}
	return codes, nil
}

var grpcDetails = func() (details [grpcCodes]string) {
	for code, name := range GRPCNames {
		details[code] = "the gRPC status was " + name
	}
	return details
}()

// CountGRPC records the status that a call or stream ended with, for c, which may
// be nil. It returns the status in words unless it is among those expected.
func (h Host) CountGRPC(c *Call, code int, expected uint32) (failure string) {
	if code < 0 || code >= grpcCodes {
		code = GRPCUnknown
	}
	h.tallyFor(c).GRPC[code]++
	if max(expected, 1)&(1<<code) == 0 {
		return grpcDetails[code]
	}
	return ""
}
