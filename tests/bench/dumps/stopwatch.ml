(* stopwatch MIB: as stopwatch.c, with an OCaml heap and one thread. *)

let cell_bytes = 80

let kept =
  List.init
    ((int_of_string Sys.argv.(1) lsl 20) / cell_bytes)
    (fun index -> Array.make 6 index)

let rec watch last longest =
  let ready, _, _ = Unix.select [ Unix.stdin ] [] [] 1e-4 in
  let now = Unix.gettimeofday () in
  let longest = max longest (now -. last) in
  if ready = [] then watch now longest
  else (
    ignore (input_line stdin);
    Printf.printf "%.0f\n%!" (longest *. 1e6);
    watch now 0.)

let () =
  (try watch (Unix.gettimeofday ()) 0. with End_of_file -> ());
  ignore (Sys.opaque_identity kept)
