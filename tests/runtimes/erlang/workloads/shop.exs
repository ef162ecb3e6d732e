# Elixir's kinds of function, or with `compile` its compiler and a slow macro. It needs chains.erl.
defmodule Shop.Cart do
  def price(0, sum), do: sum
  def price(rounds, sum), do: price(rounds - 1, rem(sum * 31 + rounds, 1_000_003))

  def total(items), do: Enum.sum(Enum.map(items, fn item -> price(item, 0) + 1 end)) + 1

  def valid?(items) do
    length(for item <- items, price(item, 0) > 0, do: item) > 0 # calls price
  end

  # From OTP 28 on, a name of this length is kept in another way.
  def price_for_those_customers_who_have_ordered_more_than_once_in_the_last_year, do: total([50_000]) + 1

  def run do
    price_for_those_customers_who_have_ordered_more_than_once_in_the_last_year()
    total([50_000, 50_000])
    valid?([50_000, 50_000])
    run()
  end
end

defmodule Shop.Schema do
  def slow_checksum(0, sum), do: sum
  def slow_checksum(rounds, sum), do: slow_checksum(rounds - 1, rem(sum * 31 + rounds, 1_000_003))

  defmacro field(name) do
    checksum = slow_checksum(200_000, 0)
    quote do: def(unquote(name)(record), do: {Map.fetch!(record, unquote(name)), unquote(checksum)})
  end

  def source(number) do
    functions =
      for n <- 1..20 do
        """
        Shop.Schema.field(:field_#{n})

        @spec handle_#{n}(map(), [integer()]) :: {:ok, String.t()} | {:error, term()}
        def handle_#{n}(%{id: id} = request, items) when is_integer(id) do
          with {:ok, <<size::16, body::binary-size(size), _::binary>>} <- Map.fetch(request, :body),
               [_ | _] = kept <- for(item <- items, rem(item, #{n}) == 0, do: item * 2) do
            {:ok, kept |> Enum.map(&"\#{&1}: \#{body}") |> Enum.join(", ")}
          else
            other -> {:error, other}
          end
        rescue
          error in ArgumentError -> {:error, error}
        end
        """
      end

    "defmodule Shop.Generated#{rem(number, 5)} do\nrequire Shop.Schema\n#{functions}end"
  end

  def compile(number) do
    for {module, _} <- Code.compile_string(source(number)) do
      :code.delete(module)
      :code.purge(module)
    end

    compile(number + 1)
  end
end

Code.put_compiler_option(:ignore_module_conflict, true)
:chains.serve(if System.argv() == ["compile"], do: fn -> Shop.Schema.compile(0) end, else: &Shop.Cart.run/0)
