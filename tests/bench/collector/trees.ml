(* binary-trees DEPTH in OCaml. A leaf is a block too, of the same three words. *)
type tree = Empty | Node of tree * tree

let rec build depth =
  if depth = 0 then Node (Sys.opaque_identity Empty, Empty)
  else
    let left = build (depth - 1) in
    Node (left, build (depth - 1))

let rec count = function
  | Empty -> 0
  | Node (Empty, _) -> 1
  | Node (left, right) -> 1 + count left + count right

let () =
  let max_depth = int_of_string Sys.argv.(1) in
  let checksum = ref (count (build (max_depth + 1))) in
  let long_lived = build max_depth in
  for half = 2 to max_depth / 2 do
    for _ = 1 to 1 lsl (max_depth - (2 * half) + 4) do
      checksum := !checksum + count (build (2 * half))
    done
  done;
  Printf.printf "checksum %d\n" (!checksum + count long_lived);
  let status = open_in "/proc/self/status" in
  let rec peak_kib () =
    try Scanf.sscanf (input_line status) "VmHWM: %f" Fun.id with Scanf.Scan_failure _ -> peak_kib ()
  in
  Printf.eprintf "rss_mib=%.1f\n" (peak_kib () /. 1024.)
