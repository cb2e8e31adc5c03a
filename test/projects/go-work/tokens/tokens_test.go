package tokens

import (
	"testing"

	"github.com/golang-jwt/jwt/v4"
)

func TestLoadsItsDependency(t *testing.T) {
	if jwt.New(jwt.SigningMethodHS256).Method.Alg() != "HS256" {
		t.Fail()
	}
}

func TestAlreadyFails(t *testing.T) {
	t.Fail()
}
