// What Churn.cs loads. Its builds differ only in the method's name, so each fits another's place.
public static class Plugin
{
#if gen_0
    public static int gen_0(int count)
#elif gen_1
    public static int gen_1(int count)
#else
    public static int gen_2(int count)
#endif
    {
        while (count < 10000000)
            count++;
        return count;
    }
}
