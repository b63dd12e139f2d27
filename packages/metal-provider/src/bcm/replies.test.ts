import { stringify } from "lossless-json";
import { expect, it } from "vitest";
import { parseReply } from "./replies.ts";

it.each([
  "null",
  "[]",
  '{"success":true,"validation":[]}',
  '{"id":18446744073709551615,"delay":0.0,"later":{"a":[1e400]}}',
])("takes %s, and keeps it as it is", (body) => expect(stringify(parseReply("call", 200, body))).toBe(body));

it.each([
  [200, '{"errormessage":"No such service\\n"}', 'the error "No such service"'],
  [
    200,
    '{"success":false,"validation":[{"error_code":"NOT_NULL","field":"partition","message":"is required"}]}',
    'the error "partition: is required (NOT_NULL)"',
  ],
  [200, '{"success":false,"validation":null}', 'the error "success: false"'],
  [200, '[{"success":true},{"success":false}]', 'the error "success: false"'],
  [200, "false", 'the error "false"'],
  [200, '{"password":"s3cret"', "something other than JSON"],
  [200, "", "something other than JSON"],
  [302, "null", "HTTP 302"],
  [500, "s3cret", "HTTP 500"],
])("refuses HTTP %d with %s", (status, body, cause) => {
  expect(() => parseReply("call", status, body)).toThrow(`BCM answers call with ${cause}. See`);
});
